import type { TargetedSubmitEvent, VNode } from "preact";
import { useState } from "preact/hooks";

import icon from "../../../../cli/demo/icon.svg";
import { sentenceFor } from "../service/errors.js";
import { signIn } from "../service/session.js";

/** It stands in for whichever screen the URL names, so a colleague's link leads there afterwards. */
export function SignIn(): VNode {
  const [problem, setProblem] = useState("");
  const submit = (event: TargetedSubmitEvent<HTMLFormElement>): void => {
    event.preventDefault();
    setProblem("");
    signIn(String(new FormData(event.currentTarget).get("key"))).catch((error) => setProblem(sentenceFor(error)));
  };
  return (
    <main class="sign-in">
      <form class="card" onSubmit={submit}>
        <h1 class="project">
          <img src={icon} alt="" />
          imgpress console
        </h1>
        <label>
          API key
          <input name="key" type="password" autocomplete="off" required ref={(input) => input?.focus()} />
        </label>
        <small>It is kept in this tab alone, until you sign out or close the tab.</small>
        {problem && (
          <p class="error" role="alert">
            {problem}
          </p>
        )}
        <button class="primary">Sign in</button>
      </form>
    </main>
  );
}
