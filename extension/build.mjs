// Builds dist/chrome (the unpacked extension) and dist/web (the pages that the edge serves).
// It only overwrites: the Python build puts the Silero model into dist/chrome.
import { cp, writeFile } from "node:fs/promises";
import { build } from "esbuild";
import { drawIcon } from "./icon.mjs";

const ONNX_RUNTIME = ["ort-wasm-simd-threaded.wasm", "ort-wasm-simd-threaded.mjs"];

// dom-accessibility-api 0.7 chooses its stand-in for Set exactly where there is a real one, and that searches a list.
const realSet = {
  name: "real-set",
  setup: ({ onLoad }) => onLoad({ filter: /polyfills.SetLike\.mjs$/ }, () => ({ contents: "export default Set" })),
};

for (const target of ["chrome", "web"]) {
  const outdir = `dist/${target}`;
  await cp(`static/${target}`, outdir, { recursive: true });
  await build({
    entryPoints: [`src/entries/${target}/*`],
    outdir,
    bundle: true,
    minify: true,
    // Leaflet's stylesheet names pictures for controls that the map does not use.
    loader: { ".png": "empty" },
    plugins: [realSet],
    target: "chrome124",
    conditions: ["onnxruntime-web-use-extern-wasm"],
    logOverride: { "empty-import-meta": "silent" },
  });
  for (const size of [16, 32, 48, 128]) await writeFile(`${outdir}/icon-${size}.png`, drawIcon(size));
}
for (const file of ONNX_RUNTIME) await cp(`node_modules/onnxruntime-web/dist/${file}`, `dist/chrome/${file}`);
