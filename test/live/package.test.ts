import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Running } from '../support/command.ts';
import { bootClusters } from '../support/index.ts';
import { repoRoot } from '../support/paths.ts';

const { a, b, sandbox } = await bootClusters({ a: { brokers: 2 }, b: {} });

/** The packed files in a project of their own, beside only the dependencies that the package declares. */
function install(): string {
  const project = join(sandbox.folder, 'project');
  const installed = join(project, 'node_modules/kferry');
  mkdirSync(installed, { recursive: true });
  const tarball = execFileSync('npm', ['pack', '--ignore-scripts', '--silent', '--pack-destination', project], {
    cwd: repoRoot,
  });
  execFileSync('tar', [
    '-xzf',
    join(project, String(tarball).trim().split('\n').at(-1)!),
    '-C',
    installed,
    '--strip-components=1',
  ]);
  const { dependencies } = JSON.parse(readFileSync(join(installed, 'package.json'), 'utf8'));
  for (const name of [...Object.keys(dependencies), '@types/node']) {
    mkdirSync(join(project, 'node_modules', name, '..'), { recursive: true });
    symlinkSync(join(repoRoot, 'node_modules', name), join(project, 'node_modules', name));
  }
  writeFileSync(join(project, 'package.json'), '{ "type": "module" }');
  return project;
}

test('the examples of the library compile against the packed package, and print what the docs say', async ({
  skip,
}) => {
  skip(!process.env.CI && !existsSync(join(repoRoot, 'dist/index.d.ts')), 'needs "npm run build"');
  await a.judge.createTopic('orders', { assignment: [[1], [1], [1], [1]] });
  await a.judge.produceNumbered('orders', 100);
  const cwd = install();
  const page = readFileSync(join(repoRoot, 'docs/library.md'), 'utf8');
  const examples = [...page.matchAll(/```ts\n(.*?)```/gs)].map(([, code], index) => ({
    code: code!,
    file: `example-${index}.ts`,
  }));
  expect(examples).toHaveLength(3);
  for (const { code, file } of examples) writeFileSync(join(cwd, file), code);

  const flags = ['--noEmit', '--strict', '--module', 'nodenext', '--target', 'esnext', '--types', 'node'];
  const files = examples.map(({ file }) => file);
  const compiled = await new Running(process.execPath, [join(repoRoot, 'node_modules/.bin/tsc'), ...flags, ...files], {
    cwd,
  }).result;
  expect(compiled).toMatchObject({ code: 0, stdout: '' });

  const env = { SOURCE: a.bootstrap, TARGET: b.bootstrap };
  for (const { code, file } of examples) {
    const printed = [...code.matchAll(/console\.log\(.*; \/\/ (.*)/g)].map(([, value]) => `${value}\n`).join('');
    expect(await new Running(process.execPath, [file], { cwd, env }).result).toMatchObject({
      code: 0,
      stdout: printed,
    });
  }
  expect((await a.judge.assignment('orders')).flat().sort((x, y) => x - y)).toEqual([1, 1, 2, 2]);
});
