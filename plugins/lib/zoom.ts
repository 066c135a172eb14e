/** Room for a page's heading, and for the bytes that a page gains by starting at a whole character. */
const HEADING_BYTES = 160;

/** The bytes on each page of the zoom tool's text, where a result may hold `limit`. Recall names these pages. */
export const zoomPageBytes = (total: number, limit: number): number => (total <= limit ? limit : limit - HEADING_BYTES);
