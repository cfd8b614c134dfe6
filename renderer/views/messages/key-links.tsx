import type { ReactNode } from 'react';
import { keyParams } from '../../state/key-param.ts';
import { navigate } from '../../state/navigation.ts';
import { useTopic } from '../../state/topic.ts';
import { Button } from '../../ui/button.tsx';
import type { MessageProps } from '../props.ts';

function KeyLink({ connection, message, tab, label }: MessageProps & { tab: string; label: string }): ReactNode {
  const { key, topic, part } = message;
  if (key === null || !('text' in key) || key.text === '') return null;
  const params = { key: key.text, part: tab === 'parts' ? part : undefined };
  return <Button onClick={() => navigate({ connection, topic, tab, params })}>{label}</Button>;
}

export function KeyMessages(props: MessageProps): ReactNode {
  return <KeyLink {...props} tab="messages" label="History of this key" />;
}

export function LocateKey(props: MessageProps): ReactNode {
  const onePart = useTopic((state) => state.description?.onePart);
  return !onePart && <KeyLink {...props} tab="parts" label="Show in the graph" />;
}

export function KeyVersions({ connection, message: { topic, key } }: MessageProps): ReactNode {
  return (
    key && (
      <Button onClick={() => navigate({ connection, topic, tab: 'keys', params: keyParams(key) })}>
        Compare versions
      </Button>
    )
  );
}
