// The only script in each widget's state. It imports the rest from the kernel's one Assets widget.

import type { AnyModel, RenderProps } from "@anywidget/types";
import type { Assets, State } from "./widget.ts";

type SharedAssets = AnyModel<Assets> & { imported?: Promise<typeof import("./widget.ts")> };

export default {
  async render({ model, el }: RenderProps<State>) {
    const id = model.get("assets").replace("IPY_MODEL_", "");
    const assets: SharedAssets = await model.widget_manager.get_model<Assets>(id);
    assets.imported ??= import(
      URL.createObjectURL(new Blob([assets.get("script")], { type: "text/javascript" }))
    );
    (await assets.imported).render(model, el, assets);
  },
};
