import { readUserText } from '../../model/files.ts';
import { type CommandDefinition, examples, outputOption } from '../command.ts';

const LARGEST_FILE_BYTES = 2 ** 20;

const importCommand: CommandDefinition = (command, { terminal }) =>
  command
    .argument('<file>', "an mm2.properties, or a MirrorMaker 2 or Replicator connector's JSON or properties")
    .addOption(outputOption())
    .addHelpText('after', examples('kferry import mm2.properties > kferry.yaml', 'kferry import replicator.json'))
    .action(async (file, { output }) => {
      const { importConfig } = await import('../../config/import/import.ts');
      const { text, notes, notCarried } = importConfig(
        await readUserText(file, 'the config', LARGEST_FILE_BYTES),
        file,
      );
      if (output === 'json') return terminal.json({ config: text, notes, notCarried });
      terminal.print(text.trimEnd());
      // On a terminal the config's own comments have just said it.
      if (process.stdout.isTTY) return;
      for (const note of notes) terminal.note(note);
      if (notCarried.length > 0) terminal.note(`Not carried over: ${notCarried.join(', ')}.`, 'yellow');
    });

export default importCommand;
