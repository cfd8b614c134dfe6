import type { ReactNode } from 'react';
import { engine } from '../../state/engine.ts';
import { copyText } from '../../state/settings.ts';
import { useTopic } from '../../state/topic.ts';
import { Button } from '../../ui/button.tsx';
import { reportError } from '../../ui/toast.tsx';
import type { MessageProps } from '../../views/props.ts';

export function CopyCheckpoint({ connection, message: { topic, position } }: MessageProps): ReactNode {
  const description = useTopic((state) => state.description);
  if (description?.name !== topic || description.absent.checkpoints !== null) return null;
  const copy = (): void =>
    void engine
      .call('checkpoint.make', { connection, topic, at: position })
      .then(({ hex }) => copyText(hex, 'Checkpoint'), reportError);
  return (
    <Button title="A consumer that starts from it gets this message and all after it" onClick={copy}>
      Copy as Checkpoint
    </Button>
  );
}
