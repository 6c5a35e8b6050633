import type { ImgpressUpload } from "imgpress/element";
import type { DetailedHTMLProps, HTMLAttributes } from "react";

type Own = Pick<ImgpressUpload, "name" | "preset" | "max" | "crop" | "shrink" | "required" | "client">;

declare module "react" {
  namespace JSX {
    interface IntrinsicElements {
      "imgpress-upload": DetailedHTMLProps<HTMLAttributes<ImgpressUpload>, ImgpressUpload> & Partial<Own>;
    }
  }
}
