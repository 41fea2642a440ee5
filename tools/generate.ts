import { writeFileSync } from 'node:fs';
import { jsonSchema } from '../src/config/schema.ts';
import { referenceText } from './reference.ts';

writeFileSync('assets/kferry.schema.json', `${JSON.stringify(jsonSchema(), null, 2)}\n`);
writeFileSync('docs/reference.md', await referenceText());
