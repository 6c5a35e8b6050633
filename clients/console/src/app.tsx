// The frame around every screen, and which screen a URL leads to.

import type { Scope } from "imgpress";
import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { Route, Router, useLocation } from "preact-iso/router";

import icon from "../../../cli/demo/icon.svg";
import { Overview } from "./screens/overview/index.js";
import { Picture } from "./screens/picture/index.js";
import { Pictures } from "./screens/pictures/index.js";
import { Settings } from "./screens/settings/index.js";
import { User } from "./screens/user.js";
import { Users } from "./screens/users.js";
import { can, session, signOut } from "./service/session.js";
import { Notices } from "./ui/notices.js";
import { Outage } from "./ui/outage.js";
import { QuestionDialog } from "./ui/question-dialog.js";
import { Screen, Tabs } from "./ui/screen.js";

const SECTIONS: { label: string; href: string; scope: Scope }[] = [
  { label: "Overview", href: "/console/overview", scope: "project:admin" },
  { label: "Pictures", href: "/console/pictures", scope: "files:read" },
  { label: "Users", href: "/console/users", scope: "users:read" },
  { label: "Trash", href: "/console/trash", scope: "files:read" },
  { label: "Blocked", href: "/console/blocked", scope: "files:read" },
  { label: "Settings", href: "/console/settings", scope: "project:admin" },
];

export function App(): VNode {
  const { path } = useLocation();
  const section = SECTIONS.find(({ href }) => path.startsWith(href));
  return (
    <>
      <header>
        <strong class="project">
          <img src={icon} alt="" />
          <span class="name">{session.value?.identity.project}</span>
        </strong>
        <Tabs label="Console" links={SECTIONS.filter(({ scope }) => can(scope))} />
        <button onClick={() => signOut()}>Sign out</button>
      </header>
      <main>
        <Outage />
        {section && !can(section.scope) ? (
          <Screen title={section.label}>
            <p>
              This needs an API key with <code>{section.scope}</code>.
            </p>
          </Screen>
        ) : (
          <Router>
            <Route path="/console" component={Home} />
            <Route path="/console/overview" component={Overview} />
            <Route path="/console/pictures" component={Pictures} state="live" />
            <Route path="/console/pictures/:id" component={Picture} />
            <Route path="/console/trash" component={Pictures} state="trashed" />
            <Route path="/console/blocked" component={Pictures} state="blocked" />
            <Route path="/console/users" component={Users} />
            <Route path="/console/users/:id" component={User} />
            <Route path="/console/settings/:kind?/:task?" component={Settings} />
            <Route default component={Unknown} />
          </Router>
        )}
        <Notices />
      </main>
      <QuestionDialog />
    </>
  );
}

function Home(): VNode | null {
  const { route } = useLocation();
  const first = SECTIONS.find(({ scope }) => can(scope));
  useEffect(() => first && route(first.href, true), []);
  return first ? null : (
    <Screen title="Nothing to show">
      <p>
        The console needs an API key with <code>files:read</code>, <code>users:read</code> or <code>project:admin</code>
        .
      </p>
    </Screen>
  );
}

function Unknown(): VNode {
  return (
    <Screen title="No such page">
      <p>Check that the whole address was copied.</p>
    </Screen>
  );
}
