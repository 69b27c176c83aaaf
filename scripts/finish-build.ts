import { chmodSync, cpSync } from 'node:fs';

// What the compiler leaves undone.
cpSync('src/store/lua', 'dist/src/store/lua', { recursive: true });
chmodSync('dist/src/cli/main.js', 0o755);
