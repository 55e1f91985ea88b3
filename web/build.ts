// Builds the scripts and the stylesheets into the Python package, where assets.py reads them.

import { readFileSync } from "node:fs";
import { build } from "esbuild";

const outdir = "../sqlmagic_models/frontends/views/static";
const common = { outdir, entryNames: "[name]", bundle: true, minify: true };
const modules = ["src/widget/widget.ts", "src/widget/loader.ts"];
const others = ["src/graph/image-layout.ts", "styles/*.css"];
const licence = readFileSync("node_modules/highlight.js/LICENSE", "utf8");
const banner = { js: `/* This script includes highlight.js.\n\n${licence}*/` };

await build({ ...common, entryPoints: modules, format: "esm" });
await build({ ...common, entryPoints: others, format: "iife" });
await build({ ...common, entryPoints: ["src/site/site.ts"], format: "iife", banner });
