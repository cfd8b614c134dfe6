import type { ReactNode } from 'react';
import { Button } from '../../ui/button.tsx';
import { deferred } from '../../ui/deferred.tsx';
import { showDialog } from '../../ui/dialog.tsx';
import type { MessageProps } from '../../views/props.ts';

export const SearchReplayDialog = deferred(async () => (await import('./replay-dialog.tsx')).SearchReplayDialog);

export function ReplayMessage({ connection, message }: MessageProps): ReactNode {
  const { topic, position } = message;
  const search = { topics: [topic], from: position, to: position };
  return (
    <Button onClick={() => showDialog(<SearchReplayDialog connection={connection} search={search} only={message} />)}>
      Replay…
    </Button>
  );
}
