import { readFile } from 'node:fs/promises';

export const PAGE_TYPES = new Map([
  ['index.html', 'text/html; charset=utf-8'],
  ['page.js', 'text/javascript; charset=utf-8'],
  ['page.css', 'text/css; charset=utf-8'],
  ['icon.svg', 'image/svg+xml'],
]);

let bundled: Promise<Map<string, string>> | undefined;

/** The build leaves the page beside this file. Run from source, it is bundled when it is first asked for. */
export async function pageFile(name: string): Promise<string> {
  if (!import.meta.url.endsWith('.ts')) return readFile(new URL(`page/${name}`, import.meta.url), 'utf8');
  bundled ??= import('./page-bundle.ts').then(({ bundlePage }) => bundlePage());
  return (await bundled).get(name) ?? '';
}
