import { QueryClientProvider } from "@tanstack/preact-query";
import { render, type VNode } from "preact";
import { LocationProvider } from "preact-iso/router";

import icon from "../../../cli/demo/icon.svg";
import { App } from "./app.js";
import { SignIn } from "./screens/sign-in.js";
import { queries } from "./service/reads.js";
import { session } from "./service/session.js";

function Root(): VNode {
  return (
    <QueryClientProvider client={queries}>
      <LocationProvider scope="/console">{session.value ? <App /> : <SignIn />}</LocationProvider>
    </QueryClientProvider>
  );
}

document.head.append(Object.assign(document.createElement("link"), { rel: "icon", href: icon }));
document.body.replaceChildren();
render(<Root />, document.body);
