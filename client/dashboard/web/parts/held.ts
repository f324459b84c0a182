import { useRef, useState } from "preact/hooks";

/**
 * The value, but as it was while the mouse button is down, so that a refresh replaces no drawing
 * under a click or a drag; and the drawing's handler of that button.
 */
export function useHeld<T>(value: T): [held: T, onMouseDown: () => void] {
  const [isDown, setDown] = useState(false);
  const held = useRef(value);
  if (!isDown) held.current = value;
  const onMouseDown = () => {
    setDown(true);
    // Later, since the click comes after this event.
    addEventListener("mouseup", () => setTimeout(() => setDown(false)), { once: true });
  };
  return [held.current, onMouseDown];
}
