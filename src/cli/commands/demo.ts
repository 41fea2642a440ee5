import { type CommandDefinition, examples } from '../command.ts';

const demo: CommandDefinition = (command, cli) =>
  command
    .option('--keep', 'leave the regions running, with the dashboard, in place of losing one')
    .addHelpText('after', examples('kferry demo', 'kferry demo --keep'))
    .action(async ({ keep = false }) => (await import('../demo/story.ts')).tellStory(cli, keep));

export default demo;
