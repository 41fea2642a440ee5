import { existsSync, globSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { buildProgram } from '../../src/cli/program.ts';
import { referenceText } from '../../tools/reference.ts';
import { repoRoot } from '../support/paths.ts';

const pages = globSync(['*.md', 'docs/*.md'], { cwd: repoRoot });
const read = (page: string) => readFileSync(join(repoRoot, page), 'utf8');
const anchorsOf = (text: string) =>
  [...text.matchAll(/^#+ (.*)$/gm)].map(([, title]) =>
    title!
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

test('the command reference is current, and each command has examples', async () => {
  const text = await referenceText();
  expect(read('docs/reference.md'), 'run: npm run generate').toBe(text);
  expect(
    text
      .split('\n## ')
      .slice(1)
      .filter((section) => !section.includes('Examples:')),
  ).toEqual([]);
});

test.for(pages)('every link in %s leads somewhere', (page) => {
  const broken = [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].filter(([, file, anchor]) => {
    const target = file ? join(dirname(page), file) : page;
    return !existsSync(join(repoRoot, target)) || (anchor !== undefined && !anchorsOf(read(target)).includes(anchor));
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});

test('every command and flag that the docs show exists', async () => {
  const program = await buildProgram({} as never, () => true);
  const shown = pages.flatMap((page) =>
    [...read(page).matchAll(/(?:^|`|\$ )kferry ([a-z][a-z-]+)((?: [^`\n|#]*)?)(?=`|$| +#)/gm)].map(
      ([, name, rest]) => ({ page, name, rest }),
    ),
  );
  const isProse = ({ rest }) => /[.,:;]( |$)/.test(rest) || /^( [a-z']+){3}/.test(rest);
  const unknown = shown
    .filter((each) => !isProse(each))
    .flatMap(({ page, name, rest }) => {
      const command = program.commands.find((each) => each.name() === name);
      if (!command) return `${page}: ${name}`;
      const flags = rest!.match(/(?<= )--[a-z][a-z.-]*/g) ?? [];
      return flags
        .filter((flag) => flag !== '--help' && !command.options.some(({ long }) => long === flag))
        .map((flag) => `${page}: ${name} ${flag}`);
    });
  expect(shown.length).toBeGreaterThan(100);
  expect(unknown).toEqual([]);
});
