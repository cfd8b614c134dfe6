import type { Vocabulary } from '../../../shared/model/vocabulary.ts';

export const SQLSTREAMS_VOCABULARY: Vocabulary = {
  topic: 'stream',
  anyPart: 'log',
  subscription: 'consumer group',
  consumer: 'consumer',
  cursor: 'cursor',
  position: 'position',
  epoch: null,
};
