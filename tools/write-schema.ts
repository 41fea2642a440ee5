import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { jsonSchema } from '../src/config/schema.ts';

const file = 'assets/kferry.schema.json';
writeFileSync(file, JSON.stringify(jsonSchema(), null, 2));
execFileSync('node_modules/.bin/biome', ['format', '--write', '--no-errors-on-unmatched', file]);
