import { ChevronDown } from 'lucide-react';
import { createContext, use, useEffect, useRef, useState } from 'react';
import type { ComponentType, ReactNode } from 'react';
import { Button, DialogTrigger, Popover as AriaPopover } from 'react-aria-components';
import type { Placement } from 'react-aria-components';

export interface PopoverProps {
  label: string;
  /** What the button shows, if more than the label. It is also the button's name. */
  trigger?: ReactNode;
  /** Of the button. */
  className?: string;
  placement?: Placement;
  children: ReactNode;
}

interface TriggerProps {
  isOpen: boolean;
  onOpenChange: (isOpen: boolean) => void;
  children: ReactNode;
}

type CloseThen = (action: () => void) => void;

const CloseThenContext = createContext<CloseThen>((action) => action());

/**
 * Closes the popover around the caller, and then acts. By then its button has the focus again, so that a dialog which
 * the action opens has somewhere to return it to.
 */
export function useCloseThen(): CloseThen {
  return use(CloseThenContext);
}

/** A button and the panel that it opens. `Trigger` decides whether that is announced as a menu or as a dialog. */
export function Dropdown(props: PopoverProps & { Trigger: ComponentType<TriggerProps> }): ReactNode {
  const { Trigger, label, trigger, className = '', placement = 'bottom start', children } = props;
  const button = useRef<HTMLButtonElement>(null);
  const pending = useRef<() => void>(undefined);
  const [isOpen, setOpen] = useState(false);
  useEffect(() => {
    const action = pending.current;
    if (isOpen || !action) return;
    pending.current = undefined;
    button.current?.focus();
    action();
  }, [isOpen]);
  const closeThen: CloseThen = (action) => {
    pending.current = action;
    setOpen(false);
  };
  return (
    <Trigger isOpen={isOpen} onOpenChange={setOpen}>
      <Button ref={button} className={`button plain ${className}`}>
        {trigger ?? label}
        <ChevronDown size={14} className="muted" />
      </Button>
      <AriaPopover className="popover" placement={placement} offset={4}>
        <CloseThenContext value={closeThen}>{children}</CloseThenContext>
      </AriaPopover>
    </Trigger>
  );
}

/** A button that opens a panel with any content. For a list of commands, use `Menu`. */
export function Popover(props: PopoverProps): ReactNode {
  // The panel is a dialog itself. A Dialog inside it would leave the screen reader's Dismiss buttons in no landmark.
  return <Dropdown {...props} Trigger={DialogTrigger} />;
}
