import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { kferry } from '../support/index.ts';

const cwd = mkdtempSync(join(tmpdir(), 'kferry-routes-'));
afterAll(() => rmSync(cwd, { recursive: true }));
writeFileSync(
  join(cwd, 'kferry.yaml'),
  `clusters:
  eu: { bootstrap: "eu.invalid:9092", region: eu }
  us: { bootstrap: "us.invalid:9092", region: us }
residency: [{ topics: ['pii\\..*'], stay_in: [eu] }]
mirrors:
  standby: { from: eu, to: us, topics: ['.*'], exclude: [scratch] }
`,
);

test.concurrent.for([
  ['orders', /eu\/orders -> us\/orders +standby +copied +it matches '\.\*'/],
  ['scratch', /left out +it is excluded by 'scratch'/],
  ['pii.users', /left out +the residency rule 'pii\\\.\.\*' keeps it in eu, and us is in us/],
] as const)('explain says where %s goes, and why', async ([topic, expected]) => {
  expect(await kferry(['explain', topic, '--offline'], { cwd })).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(expected),
  });
});

test.concurrent('a misspelt mirror is bad usage, and the near name is offered', async () => {
  const result = await kferry(['pause', '--name', 'stanby'], { cwd });
  expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining('Did you mean "standby"?') });
});

test.concurrent('the YAML parser and the schema load only for a config file', async () => {
  const spy = `import { registerHooks } from 'node:module';
    registerHooks({ resolve: (name, context, next) => (/^(yaml|zod)$/.test(name) && console.error('loads', name), next(name, context)) });`;
  const options = { cwd, nodeFlags: ['--import', `data:text/javascript,${encodeURIComponent(spy)}`] };
  const explain = (...flags: string[]) => kferry(['explain', 't', '--offline', ...flags], options);
  expect(await explain('--from', 'a.invalid:1', '--to', 'b.invalid:1', '--topics', 't')).toMatchObject({
    code: 0,
    stderr: '',
  });
  expect((await explain()).stderr).toContain('loads yaml');
});
