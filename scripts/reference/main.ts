import { writeFileSync } from 'node:fs';
import { GENERATED } from './files.js';

for (const { path, text } of GENERATED) {
  writeFileSync(path, text());
  console.log(`Wrote ${path}.`);
}
