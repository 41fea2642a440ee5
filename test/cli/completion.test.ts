import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { lacks, outputOf } from '../observe/programs.ts';
import { kferry } from '../support/index.ts';

const cwd = mkdtempSync(join(tmpdir(), 'kferry-completion-'));
afterAll(() => rmSync(cwd, { recursive: true }));
writeFileSync(join(cwd, 'saved-plan.json'), '');

/** What is typed, and the one word that Tab makes of its end. */
const CASES = [
  ['kferry bal', 'balance'],
  ['kferry --verbose mirror --until', '--until-caught-up'],
  ['kferry status --name mirror --max', '--max-lag'],
  ['kferry status -o j', 'json'],
  ['kferry mirror --config sav', 'saved-plan.json'],
  ['kferry apply sav', 'saved-plan.json'],
  ['kferry completion z', 'zsh'],
  ['kferry topics --desc', '--describe'],
];
const lines = CASES.map(([line]) => line!);

/** zsh completes only in its line editor, so it is typed at through a terminal. */
const ZSH = `
zmodload zsh/zpty
zpty shell zsh -f -i
zpty -w shell 'fpath=($PWD $fpath); autoload -U compinit; compinit -u -D; kferry() { print -r -- "\${@[-1]}" >> words; print FINI$((1+1)) }'
for line; do zpty -w shell "$line"$'\\t'; zpty -r shell seen '*FINI2*'; done
cat words`;

const BASH = `
source ./_kferry.bash
for line; do
  read -ra COMP_WORDS <<< "$line"; COMP_CWORD=$((\${#COMP_WORDS[@]} - 1))
  _kferry; echo "\${COMPREPLY[*]}"
done`;

const FISH = `
source ./kferry.fish
for line in $argv; echo (complete -C $line | string split -f1 \\t); end`;

describe.concurrent.each([
  ['bash', '_kferry.bash', ['-c', BASH, 'bash']],
  ['zsh', '_kferry', ['-f', '-c', ZSH, 'zsh']],
  ['fish', 'kferry.fish', ['--no-config', '-c', FISH]],
])('%s', (shell, file, args) => {
  test.skipIf(lacks(shell))('completes commands, flags, choices and files', async () => {
    const { code, stdout, stderr } = await kferry(['completion', shell]);
    expect(code, stderr).toBe(0);
    writeFileSync(join(cwd, file), stdout);
    const words = await outputOf(shell, [...args, ...lines], { cwd, env: { HOME: cwd, TERM: 'dumb' } });
    expect(words.trimEnd().split('\n')).toEqual(CASES.map(([, word]) => word));
  });
});
