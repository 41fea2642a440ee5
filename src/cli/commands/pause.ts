import { pauseCommand } from '../routes/pause-command.ts';

export default pauseCommand('pause');
