import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { useLocation } from "preact-iso/router";

import { all, useRead } from "../../service/reads.js";
import { linkTo } from "../../ui/links.js";
import { Loaded, Screen, Tabs } from "../../ui/screen.js";
import { Editor } from "./editor.js";
import { plans } from "./plans.js";
import { presets } from "./presets.js";
import type { Setting } from "./setting.js";
import { styles } from "./styles.js";
import { Webhook } from "./webhook.js";

const HOME = "/console/settings";
const SETTINGS = new Map<string, Setting<{ name: string }>>(Object.entries({ plans, presets, styles }));
const TABS = ["Plans", "Presets", "Styles", "Webhook"].map((label) => ({
  label,
  href: `${HOME}/${label.toLowerCase()}`,
}));

export function Settings({ kind = "", task }: { kind?: string; task?: string }): VNode {
  const { route } = useLocation();
  const setting = SETTINGS.get(kind);
  useEffect(() => void (setting || kind === "webhook" || route(TABS[0].href, true)), [kind]);
  return (
    <Screen title="Settings" aside={<Tabs label="Settings" links={TABS} />}>
      {setting && <Items key={kind} setting={setting} kind={kind} task={task} />}
      {kind === "webhook" && <Webhook />}
    </Screen>
  );
}

function Items({ setting, kind, task }: { setting: Setting<{ name: string }>; kind: string; task?: string }): VNode {
  const { url, query } = useLocation();
  const read = useRead([kind], (client) => all(setting.list(client)));
  const home = `${HOME}/${kind}`;
  return (
    <Loaded read={read}>
      {(items) => {
        const saved = task === "edit" ? items.find(({ name }) => name === query.name) : undefined;
        if (task === "new" || saved) return <Editor key={url} setting={setting} saved={saved} home={home} />;
        if (task) return <p>There is no such {setting.noun}. It may have been deleted.</p>;
        return (
          <>
            <div class="heading">
              <p class="quiet">{setting.about}</p>
              <a class="button" href={`${home}/new`}>
                New {setting.noun}
              </a>
            </div>
            <ul class="rows card">
              {items.length === 0 && <li class="quiet">There are none yet.</li>}
              {items.map((item) => (
                <li key={item.name}>
                  <a href={linkTo(`${home}/edit`, { name: item.name })}>{item.name}</a>
                  <small>{setting.describe(item)}</small>
                </li>
              ))}
            </ul>
          </>
        );
      }}
    </Loaded>
  );
}
