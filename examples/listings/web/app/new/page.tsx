import { connection } from "next/server";
import type { ReactNode } from "react";

import { ListingForm } from "./form";

export default async function NewListing(): Promise<ReactNode> {
  // The address is read for each request, and not when the app is built.
  await connection();
  return (
    <>
      <h1>Sell something</h1>
      <ListingForm baseUrl={process.env.IMGPRESS_URL!} seller="example-seller" />
    </>
  );
}
