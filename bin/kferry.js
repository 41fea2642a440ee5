#!/usr/bin/env node
// An installed command starts on the system's Node, so this file must run on an old one.

if (Number.parseInt(process.versions.node, 10) >= 24) {
  (await import('node:module')).enableCompileCache();
  await import('../dist/cli/main.js');
} else {
  await (await import('./relaunch.js')).relaunch(import.meta.url);
}
