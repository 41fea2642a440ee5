import { basename } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const CREDIT = `/* Holds Preact (Jason Miller), uPlot (Leon Sorokin), dagre (Chris Pettitt), and pretty-bytes and pretty-ms
   (Sindre Sorhus), each under the MIT License. */`;

/** The page's files by name. It needs the sources and the development dependencies. */
export async function bundlePage(): Promise<Map<string, string>> {
  const { outputFiles } = await build({
    absWorkingDir: fileURLToPath(new URL('page', import.meta.url)),
    entryPoints: { page: 'main.tsx', index: 'index.html', icon: 'icon.svg' },
    loader: { '.html': 'copy', '.svg': 'copy' },
    banner: { js: CREDIT },
    bundle: true,
    minify: true,
    format: 'esm',
    outdir: 'out',
    write: false,
  });
  return new Map(outputFiles.map(({ path, text }) => [basename(path), text]));
}
