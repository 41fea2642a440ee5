import { buildProgram } from '../src/cli/program.ts';

const INTRODUCTION = `# Command reference

This page is made from the commands' own help by \`npm run generate\`.

| Exit code | Means |
|---|---|
| 0 | Done |
| 1 | Failed |
| 2 | Bad usage, or a file that does not parse |
| 3 | A check found a difference |
| 4 | Refused as unsafe or impossible, with nothing changed |
| 130 | Interrupted before it was done |

Results go to stdout, as tables or with \`-o json\`. Progress and logs go to stderr. A flag beats its environment variable,
which beats the [config file](configuration.md). Sizes and times carry units: \`100MiB/s\`, \`30s\`. The
[stand-ins](stand-ins.md) keep the exit codes of Kafka's scripts.
`;

/** The text of docs/reference.md. */
export async function referenceText(): Promise<string> {
  const program = await buildProgram({} as never, () => true);
  const sections = program.commands.map((command) => {
    let help = '';
    command.configureOutput({
      writeOut: (text) => (help += text),
      getOutHelpWidth: () => 110,
      getOutHasColors: () => false,
    });
    command.outputHelp();
    return `## ${command.name()}\n\n\`\`\`text\n${help.trimEnd()}\n\`\`\`\n`;
  });
  return [INTRODUCTION, ...sections].join('\n');
}
