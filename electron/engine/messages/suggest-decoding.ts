import type { DecodedSide, DecodingSuggestion, SideSuggestion } from '../../../shared/model/chain.ts';
import type { Message } from '../../../shared/model/message.ts';
import { suggestChain } from '../../codecs/decoding/suggest.ts';
import type { ScanContext } from '../scan/context.ts';
import { sampleMessages } from './sample.ts';

function suggestSide(messages: Message[], side: DecodedSide): SideSuggestion {
  const samples = messages.flatMap((message) => {
    const stored = message[side];
    const bytes = stored && ('text' in stored ? Buffer.from(stored.text) : Buffer.from(stored.base64, 'base64'));
    const isDecoded = message[side === 'key' ? 'decodedKey' : 'decodedValue'] !== undefined;
    return bytes?.length ? { bytes, isDecoded } : [];
  });
  const sampled = samples.length;
  if (sampled > 0 && samples.every(({ isDecoded }) => isDecoded)) return { verdict: 'readable', sampled };
  return suggestChain(samples.map(({ bytes }) => bytes));
}

export async function suggestDecoding(
  scanContext: ScanContext,
  topic: string,
  signal: AbortSignal,
): Promise<DecodingSuggestion> {
  const { messages, coverage } = await sampleMessages(scanContext, topic, signal);
  return { key: suggestSide(messages, 'key'), value: suggestSide(messages, 'value'), coverage };
}
