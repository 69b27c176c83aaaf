import type { SourceType } from '../contracts/source.js';
import { generic } from './generic/index.js';

export const sourceTypes: SourceType[] = [generic];
