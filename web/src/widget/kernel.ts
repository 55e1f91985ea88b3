// Asks the kernel questions. notebook/requests.py answers them, once no cell is running.

import type { AnyModel } from "@anywidget/types";
import type { Reply } from "../graph/panel.ts";

export type Ask = <Answer = string>(question: string, details: object) => Promise<Reply<Answer>>;

export function connect(model: Pick<AnyModel, "on" | "send">): Ask {
  const waiting = new Map<string, (reply: object) => void>();
  model.on("msg:custom", (reply: { id: string }) => {
    waiting.get(reply.id)?.(reply);
    waiting.delete(reply.id);
  });
  return (ask, details) =>
    new Promise((resolve) => {
      // The id is random because other views of this widget hear the reply too.
      const id = Math.random().toString(36);
      waiting.set(id, resolve);
      model.send({ id, ask, ...details });
    });
}
