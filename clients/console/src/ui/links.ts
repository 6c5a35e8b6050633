import { useLocation } from "preact-iso/router";

import { queries } from "../service/reads.js";

/** A URL of the console. Empty parameters are left out. */
export function linkTo(path: string, parameters: Record<string, string | undefined> = {}): string {
  const given = Object.entries(parameters).filter((pair): pair is [string, string] => Boolean(pair[1]?.trim()));
  return given.length > 0 ? `${path}?${new URLSearchParams(given)}` : path;
}

export const pictureLink = (id: string): string => `/console/pictures/${id}`;
export const userLink = (id: string): string => `/console/users/${id}`;
export const picturesOfLink = (owner: string): string => linkTo("/console/pictures", { owner });

/** Returns a function that goes to a URL. Asking for the present one reads it again. */
export function useGo(): (url: string) => void {
  const { url: present, route } = useLocation();
  return (url) => (url === present ? void queries.invalidateQueries() : route(url));
}
