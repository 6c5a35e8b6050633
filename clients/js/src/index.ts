export { type ClientOptions, Imgpress } from "./client.js";
export type { TokenSource } from "./credential.js";
export { type ErrorCode, ImgpressError } from "./error.js";
export type {
  CopyOptions,
  FileChanges,
  Point,
  Progress,
  Rectangle,
  StoreOptions,
  SubmitOptions,
  UploadOptions,
  WaitOptions,
} from "./options.js";
export { placeholderUrl } from "./placeholder.js";
export { imageUrl, type RenderOptions } from "./render.js";
export {
  type ImageOptions,
  imageProps,
  type ImageProps,
  type Picture,
  srcset,
  type SrcsetOptions,
} from "./responsive.js";
export { MAX_MULTIPART_BYTES, type Uploadable } from "./transfer.js";
export type * from "./types.js";
