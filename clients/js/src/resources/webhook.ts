import { path } from "../path.js";
import type { Delivery, List, PageQuery, SecretRotation, Webhook, WebhookFields } from "../types.js";
import { Resource } from "./resource.js";

/** The project's one webhook. Each call needs an API key with `project:admin`. */
export class Webhooks extends Resource {
  get(): Promise<Webhook> {
    return this.api.call("GET", "/project/webhook");
  }

  put(webhook: WebhookFields): Promise<Webhook> {
    return this.api.call("PUT", "/project/webhook", { json: webhook });
  }

  delete(): Promise<void> {
    return this.api.call("DELETE", "/project/webhook");
  }

  rotateSecret(rotation: SecretRotation = {}): Promise<Webhook> {
    return this.api.call("POST", "/project/webhook/rotate", { json: rotation, isRepeatable: false });
  }

  /** Lists the events of the last 7 days. */
  deliveries(query?: PageQuery): List<Delivery> {
    return this.api.list("/project/webhook/deliveries", query);
  }

  resend(id: string): Promise<Delivery> {
    return this.api.call("POST", path`/project/webhook/deliveries/${id}/resend`);
  }
}
