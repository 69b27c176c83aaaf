import { loadCatalog } from './load-types.js';

/** Every type, for commands and tools. The service loads only those that its config names. */
export const catalog = await loadCatalog();
