// The checks of events from outside. They have an entry of their own, since loading them loads zod.
export { faultOfContent, faultOfShape } from "./host/event-schemas.ts";
