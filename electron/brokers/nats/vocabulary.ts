import type { Vocabulary } from '../../../shared/model/vocabulary.ts';

export const NATS_VOCABULARY: Vocabulary = {
  topic: 'stream',
  anyPart: 'stream',
  subscription: 'consumer',
  consumer: 'client',
  cursor: 'position',
  position: 'position',
  epoch: null,
};
