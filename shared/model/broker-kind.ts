// These are not in connection.ts, whose schemas would bring zod into the window's first screen.

import type { BrokerKind } from './connection.ts';
import { NEUTRAL_VOCABULARY } from './vocabulary.ts';
import type { Vocabulary } from './vocabulary.ts';

export function kindOfUrl(url: string, kinds: BrokerKind[]): BrokerKind | undefined {
  const scheme = url.trim().split(':')[0]!.toLowerCase();
  return kinds.find(({ schemes }) => schemes.includes(scheme));
}

export function vocabularyOf(url: string, kinds: BrokerKind[]): Vocabulary {
  return kindOfUrl(url, kinds)?.vocabulary ?? NEUTRAL_VOCABULARY;
}
