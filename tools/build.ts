import { execSync } from 'node:child_process';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { build, type Plugin } from 'esbuild';
import { bundlePage } from '../src/server/page-bundle.ts';

rmSync('dist', { recursive: true, force: true });
execSync('tsc --noCheck && tsc -p tools/tsconfig.types.json', { stdio: 'inherit' });

/** The library does not declare itself free of side effects, so without this nothing of it could be left out. */
const onlyWhatIsUsed: Plugin = {
  name: 'only-what-is-used',
  setup(bundler) {
    // The writer takes only a hex dump for debugging from this module, which sets up loggers as it loads.
    bundler.onResolve({ filter: /\/utils\.js$/ }, ({ importer }) =>
      importer.endsWith('writer.js') ? { path: 'utils', namespace: 'stub' } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: 'stub' }, () => ({ contents: 'export const humanize = String;' }));
    // This table can import any codec, which would keep them all. Only the library's own clients read it.
    bundler.onLoad({ filter: /apis.loaders\.js$/ }, () => ({
      contents: 'export const apiLoaders = {}, apiPaths = {};',
    }));
    bundler.onResolve({ filter: /./ }, async ({ path, kind, resolveDir, pluginData }) => {
      if (pluginData || kind === 'entry-point') return undefined;
      const resolved = await bundler.resolve(path, { kind, resolveDir, pluginData: true });
      return resolved.errors.length > 0 ? undefined : { ...resolved, sideEffects: false };
    });
  },
};

/** Replaces a module that only re-exports a library with one file that holds it. */
async function bundle(module: string, holds: string, plugins: Plugin[] = []): Promise<void> {
  const files = { entryPoints: [`src/${module}.ts`], outfile: `dist/${module}.js`, allowOverwrite: true };
  await build({
    ...files,
    bundle: true,
    format: 'esm',
    platform: 'node',
    plugins,
    banner: { js: `// Holds ${holds}.` },
  });
}

// Importing the whole client library takes a quarter of a second, and kferry uses a few of its codecs.
const client = 'parts of @platformatic/kafka, by Platformatic Inc. and its contributors, under the Apache License 2.0';
await bundle('kafka/library', client, [onlyWhatIsUsed]);
await bundle('model/zod', `zod. ${readFileSync('node_modules/zod/LICENSE', 'utf8').replace(/\s+/g, ' ').slice(0, -2)}`);

mkdirSync('dist/server/page', { recursive: true });
for (const [name, text] of await bundlePage()) writeFileSync(`dist/server/page/${name}`, text);
