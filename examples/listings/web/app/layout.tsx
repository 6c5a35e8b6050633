import Link from "next/link";
import type { ReactNode } from "react";

import "./styles.css";

export const metadata = { title: "Listings" };

export default function Layout({ children }: { children: ReactNode }): ReactNode {
  return (
    <html lang="en">
      <body>
        <nav>
          <Link href="/">Listings</Link>
          <Link href="/new">Sell something</Link>
        </nav>
        <main>{children}</main>
      </body>
    </html>
  );
}
