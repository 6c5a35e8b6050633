import type { NextConfig } from "next";

const config: NextConfig = {
  // The browser reaches the backend on the page's own origin.
  rewrites: async () => [{ source: "/api/:path*", destination: `${process.env.BACKEND_URL}/api/:path*` }],
  agentRules: false,
  turbopack: { root: import.meta.dirname },
};

export default config;
