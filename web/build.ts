// Builds the scripts and the stylesheets into the Python package, where assets.py reads them.

import { build } from "esbuild";

const outdir = "../sqlmagic_models/frontends/views/static";
const common = { outdir, entryNames: "[name]", bundle: true, minify: true };
const modules = ["src/widget/widget.ts", "src/widget/loader.ts"];
const scripts = ["src/site/site.ts", "src/graph/image-layout.ts"];

await build({ ...common, entryPoints: modules, format: "esm" });
await build({ ...common, entryPoints: [...scripts, "styles/*.css"], format: "iife" });
