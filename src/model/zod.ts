// The build bundles this module, since the library's hundred files take longer to load than most commands to run.
export { z } from 'zod';
