"use client";

import { Imgpress } from "imgpress";
import "imgpress/element";
import type { ImgpressUpload } from "imgpress/element";
import { useRouter } from "next/navigation";
import { type FormEvent, type ReactNode, useEffect, useRef, useState } from "react";

async function token(): Promise<string> {
  const response = await fetch("/api/token", { method: "POST" });
  // After a TypeError the client tries again. After any other error, the user is told to sign in.
  if (!response.ok) throw response.status >= 500 ? new TypeError("The backend is down.") : new Error("Signed out.");
  return (await response.json()).token;
}

export function ListingForm({ baseUrl, seller }: { baseUrl: string; seller: string }): ReactNode {
  const router = useRouter();
  const photos = useRef<ImgpressUpload>(null);
  const [error, setError] = useState("");
  const [isSaving, setIsSaving] = useState(false);

  // React does not pass an object to an element that was rendered on the server.
  useEffect(() => {
    photos.current!.client = new Imgpress({ baseUrl, token, user: { externalId: seller } });
  }, [baseUrl, seller]);

  async function publish(event: FormEvent<HTMLFormElement>): Promise<void> {
    event.preventDefault();
    const request = { method: "POST", body: new FormData(event.currentTarget) };
    setIsSaving(true);
    try {
      const response = await fetch("/api/listings", request);
      if (response.ok) return router.push("/");
      setError((await response.json()).error);
    } catch {
      setError("The listing could not be saved. Try again.");
    }
    setIsSaving(false);
  }

  return (
    <form onSubmit={publish}>
      <label htmlFor="title">Title</label>
      <input id="title" name="title" maxLength={200} required />
      <label htmlFor="photos">Photos</label>
      <imgpress-upload ref={photos} id="photos" name="photos" preset="listing" max={10} crop shrink required />
      <p role="alert">{error}</p>
      <button disabled={isSaving}>Publish</button>
    </form>
  );
}
