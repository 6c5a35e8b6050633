// The grid. It shows both ways to size a picture: `imageProps` on a plain <img>, and the loader on Next.js's <Image>.

import { imageProps, imageUrl, type Picture } from "imgpress";
import { loader } from "imgpress/next";
import Image from "next/image";
import type { ReactNode } from "react";

interface Listing {
  id: number;
  title: string;
  photos: Picture[];
}

export default async function Grid(): Promise<ReactNode> {
  const response = await fetch(`${process.env.BACKEND_URL}/api/listings`, { cache: "no-store" });
  const listings: Listing[] = await response.json();
  return (
    <>
      <h1>For sale</h1>
      {listings.length === 0 && <p>Nothing is for sale yet.</p>}
      <ul className="grid">
        {listings.map(({ id, title, photos: [cover, ...others] }) => (
          <li key={id}>
            {cover && <img className="cover" {...imageProps(cover, { width: 280, aspectRatio: 4 / 5 })} alt="" />}
            <h2>{title}</h2>
            {others.map(({ render_url }, index) => {
              const square = imageUrl(render_url, { w: 1, h: 1, fit: "cover" });
              return <Image key={index} loader={loader} src={square} width={48} height={48} alt="" />;
            })}
          </li>
        ))}
      </ul>
    </>
  );
}
