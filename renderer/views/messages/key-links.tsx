import type { ReactNode } from 'react';
import { keyParams } from '../../state/key-param.ts';
import { navigate } from '../../state/navigation.ts';
import { useTopic } from '../../state/topic.ts';
import { Button } from '../../ui/button.tsx';
import { spacedHex, toBytes } from '../../ui/bytes.ts';
import type { MessageProps } from '../props.ts';

/** What would be typed to find the key. */
function typedKeyOf({ key, decodedKey }: MessageProps['message']): string | undefined {
  if (decodedKey !== undefined || key === null) return decodedKey;
  return 'text' in key ? key.text : `hex ${spacedHex(toBytes(key))}`;
}

function KeyLink({ connection, message, tab, label }: MessageProps & { tab: string; label: string }): ReactNode {
  const { topic, part } = message;
  const key = typedKeyOf(message);
  if (!key) return null;
  const params = { key, part: tab === 'parts' ? part : undefined };
  return <Button onClick={() => navigate({ connection, topic, tab, params })}>{label}</Button>;
}

export function KeyMessages(props: MessageProps): ReactNode {
  return <KeyLink {...props} tab="messages" label="History of this key" />;
}

export function LocateKey(props: MessageProps): ReactNode {
  const onePart = useTopic((state) => state.description?.onePart);
  return !onePart && <KeyLink {...props} tab="parts" label="Show in the graph" />;
}

export function KeyVersions({ connection, message }: MessageProps): ReactNode {
  const { topic, key } = message;
  return (
    key && (
      <Button onClick={() => navigate({ connection, topic, tab: 'keys', params: keyParams(message) })}>
        Compare versions
      </Button>
    )
  );
}
