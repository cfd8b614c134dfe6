import type { ReactNode } from 'react';
import type { Bytes, Message } from '../../shared/model/message.ts';
import { spacedHex } from './bytes.ts';

/** Controls, and characters that are invisible or reorder their neighbours. The joiner of emoji is left alone. */
const HIDDEN = /((?!\u200d)[\p{Cc}\p{Cf}\p{Zl}\p{Zp}])/u;
const ESCAPES: Record<string, string> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' };

function escape(character: string): string {
  const code = character.codePointAt(0) ?? 0;
  return (
    ESCAPES[character] ?? (code < 0x100 ? `\\x${code.toString(16).padStart(2, '0')}` : `\\u{${code.toString(16)}}`)
  );
}

export function StandIn({ kind = '', children }: { kind?: 'empty' | 'control' | ''; children: ReactNode }): ReactNode {
  return <span className={`stand-in ${kind}`}>{children}</span>;
}

/** Text with every character visible. With `multiline`, line ends and tabs keep their effect. */
export function VisibleText({
  text,
  limit = Infinity,
  multiline,
}: {
  text: string;
  limit?: number;
  multiline?: boolean;
}): ReactNode {
  const pieces = (text.length > limit ? `${text.slice(0, limit)}…` : text).split(HIDDEN);
  return pieces.map((piece, index) =>
    index % 2 === 0 || (multiline && (piece === '\n' || piece === '\t')) ? (
      piece
    ) : (
      <StandIn key={index} kind="control">
        {escape(piece)}
      </StandIn>
    ),
  );
}

/** Up to `limit` characters of a key, value or header. Null, empty and binary never look like text. */
export function StoredBytes({ bytes, limit }: { bytes: Bytes; limit: number }): ReactNode {
  if (bytes === null) return <StandIn>(null)</StandIn>;
  if ('text' in bytes) {
    return bytes.text === '' ? (
      <StandIn kind="empty">(empty)</StandIn>
    ) : (
      <VisibleText text={bytes.text} limit={limit} />
    );
  }
  const start = bytes.base64.slice(0, Math.ceil(limit / 9) * 4);
  return (
    <>
      <StandIn>hex</StandIn> {spacedHex(Uint8Array.fromBase64(start, { lastChunkHandling: 'stop-before-partial' }))}
      {start.length < bytes.base64.length && '…'}
    </>
  );
}

/** A key as it decodes, or else as it is stored. Either can be typed back to find it. */
export function ShownKey({ of, limit }: { of: Pick<Message, 'key' | 'decodedKey'>; limit: number }): ReactNode {
  if (of.decodedKey === undefined) return <StoredBytes bytes={of.key} limit={limit} />;
  return <VisibleText text={of.decodedKey} limit={limit} />;
}
