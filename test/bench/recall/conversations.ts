// Model-written scenes between two friends. A is the one it is about, and X is one of `subjects`.
// A line that starts with * is the evidence for the scene's questions. DAY and MONTH are when it was said.
export interface Scene {
  subjects: string;
  lines: string[];
  questions: string[];
}

export const CONVERSATIONS: Scene[] = [
  {
    subjects: "puppy|kitten|rabbit|parrot",
    lines: [
      "A: Big news, there's a X in the house now!",
      "B: No way! What are you calling him?",
      "*A: Biscuit. He already sleeps on my shoes.",
      "B: That is the sweetest thing I've heard all week.",
    ],
    questions: ["What is the name of A's X?", "Where does A's X like to sleep?"],
  },
  {
    subjects: "Lisbon|Oslo|Kyoto|Quebec",
    lines: [
      "B: You look rested. Been away?",
      "*A: Flew back from X last Tuesday, and I'm still unpacking.",
      "B: Lucky you. How was the food?",
      "A: Wonderful, I ate far too much.",
    ],
    questions: ["When did A return from X?", "Which city had A visited in MONTH?"],
  },
  {
    subjects: "pottery|welding|salsa|calligraphy",
    lines: [
      "A: I signed up for X on Thursday evenings.",
      "B: Oh nice. What made you pick that?",
      "*A: My grandmother did it, and I wanted to feel close to her again.",
      "B: What a lovely reason.",
    ],
    questions: ["Why did A take up X?", "Who inspired A to try X classes?"],
  },
  {
    subjects: "knee|shoulder|ankle|wrist",
    lines: [
      "B: Are you coming running on Saturday?",
      "*A: Can't, I fell off a ladder yesterday and hurt my X.",
      "B: Ouch! Did you see a doctor?",
      "A: Yes, she says to rest it for a month.",
    ],
    questions: ["How did A injure their X?", "When did A have a fall?"],
  },
  {
    subjects: "bakery|library|museum|clinic",
    lines: [
      "A: The interview at the X went well, I think.",
      "B: Fingers crossed. Have they been in touch?",
      "A: They rang this morning.",
      "B: And? Don't keep me waiting!",
      "*A: They offered me the weekend manager post, starting in spring.",
    ],
    questions: ["What position was A offered at the X?", "What job did A get?"],
  },
  {
    subjects: "bike|piano|camera|tent",
    lines: [
      "*A: I finally bought a second-hand X, two hundred from a neighbour.",
      "B: That's a bargain. Is it in good shape?",
      "A: A few scratches, nothing more.",
    ],
    questions: ["How much did A pay for the X?", "What did A buy on DAY?"],
  },
  {
    subjects: "sister|cousin|uncle|nephew",
    lines: [
      "B: How's the family?",
      "A: All well. My X has news, actually.",
      "B: Good news, I hope?",
      "*A: Getting married in a lighthouse, of all places!",
      "B: The photos will be amazing.",
    ],
    questions: ["Where is the wedding of A's X?", "What news did A share about a X?"],
  },
  {
    subjects: "tomatoes|roses|beans|strawberries",
    lines: [
      "B: How are the X doing in your garden?",
      "*A: Terribly. Slugs ate nearly all of them while I was at work.",
      "B: Have you tried copper tape?",
      "A: Not yet, but I will.",
    ],
    questions: ["What ruined A's X?", "What problem did A have with gardening?"],
  },
  {
    subjects: "marathon|triathlon|regatta|tournament",
    lines: [
      "A: The X is finally behind me.",
      "B: Well done! How did you place?",
      "*A: Third in my age group, which I never expected.",
      "B: All that training paid off.",
    ],
    questions: ["What was A's result in the X?", "How well did A do in the competition in MONTH?"],
  },
  {
    subjects: "novel|memoir|cookbook|screenplay",
    lines: [
      "*A: I've written forty pages of my X, mostly before breakfast.",
      "B: That takes discipline. What's it about?",
      "A: The village where I grew up.",
      "B: I'd love to read it some day.",
    ],
    questions: ["At what time of day does A write?", "How far along is A's X?"],
  },
  {
    subjects: "peanuts|shellfish|pollen|penicillin",
    lines: [
      "B: You gave us a scare at dinner.",
      "*A: Sorry about that. The tests came back, and it turns out I'm allergic to X.",
      "B: At least now you know.",
    ],
    questions: ["What allergies does A have?", "What did A's medical test show in MONTH?"],
  },
  {
    subjects: "kitchen|attic|bathroom|garage",
    lines: [
      "A: We spent all weekend redoing the X.",
      "B: What colour did you go for?",
      "*A: Sage green, after a lot of arguing.",
      "B: Send pictures when it's dry!",
    ],
    questions: ["What color did A paint the X?", "Which shade did A choose in the X renovation?"],
  },
  {
    subjects: "shelter|hospice|school|foodbank",
    lines: [
      "B: Still helping out at the X?",
      "*A: Every other Sunday, for three years now.",
      "B: That's real commitment.",
      "A: Volunteering keeps me grounded.",
    ],
    questions: ["How long has A volunteered at the X?", "How often does A help at the X?"],
  },
  {
    subjects: "violin|drums|cello|trumpet",
    lines: [
      "*A: My children had their first X recital last Friday, and I cried.",
      "B: Of course you did. Were they nervous?",
      "A: Less than I was.",
    ],
    questions: ["When did A's child perform on the X?", "How did A react to the recital in MONTH?"],
  },
  {
    subjects: "lasagne|curry|dumplings|cheesecake",
    lines: [
      "B: Everyone loved your X. What's the secret?",
      "*A: A little grated nutmeg, and patience.",
      "B: I'd never have guessed.",
      "A: I'll write out the recipe for you.",
    ],
    questions: ["What secret ingredient does A use in X?", "What does A add when cooking X?"],
  },
  {
    subjects: "Spanish|Korean|Welsh|Swahili",
    lines: [
      "A: I've been studying X on the bus.",
      "B: How's it going?",
      "A: Slowly, the verbs are brutal.",
      "B: Any particular goal?",
      "*A: To talk with my in-laws without an interpreter.",
    ],
    questions: ["Why is A learning X?", "What does A hope to achieve with X?"],
  },
  {
    subjects: "wallet|passport|ring|laptop",
    lines: [
      "*A: What a day. I lost my X on the train and a stranger brought it to my door.",
      "B: People can be so kind.",
      "A: I gave him a cake.",
    ],
    questions: ["How did A get the X back?", "What did A lose on DAY?"],
  },
  {
    subjects: "coffee|sugar|smoking|television",
    lines: [
      "B: You seem calmer lately.",
      "*A: I gave up X two months ago, and I sleep so much better.",
      "B: I should try that.",
      "A: The first week is the worst.",
    ],
    questions: ["When did A quit X?", "What improved A's sleeping?"],
  },
  {
    subjects: "lake|canyon|glacier|forest",
    lines: [
      "A: We camped by the X with the kids.",
      "B: See any wildlife?",
      "*A: Two otters and an eagle, right at dawn.",
      "B: Magical. Nature is the best teacher.",
    ],
    questions: ["Which animals did A see at the X?", "What did A spot on the camping trip in MONTH?"],
  },
  {
    subjects: "candles|soap|furniture|jewellery",
    lines: [
      "*A: I sold my handmade X at the market for the first time and made ninety pounds.",
      "B: A real business! Will you go again?",
      "A: If I can make enough stock.",
    ],
    questions: ["How much did A earn from selling X?", "What crafts does A sell?"],
  },
  {
    subjects: "jazz|opera|folk|techno",
    lines: [
      "B: How was the X festival?",
      "A: Loud, muddy and wonderful.",
      "B: Who did you go with?",
      "*A: My old flatmate from university.",
      "B: Good to keep in touch.",
    ],
    questions: ["Who accompanied A to the X festival?", "With whom did A attend a X event?"],
  },
  {
    subjects: "heights|spiders|flying|swimming",
    lines: [
      "*A: I've been afraid of X since I was small, so I started seeing a therapist.",
      "B: That's brave. Is it helping?",
      "A: A bit more each week.",
    ],
    questions: ["What fears does A have?", "How is A dealing with a fear of X?"],
  },
  {
    subjects: "van|boiler|fridge|roof",
    lines: [
      "A: The X broke again.",
      "B: Not again! Can it be fixed?",
      "*A: The man quoted six hundred, so we're replacing it.",
      "B: Probably wise.",
    ],
    questions: ["What did A decide about the broken X?", "What would the repair of A's X have cost?"],
  },
  {
    subjects: "chess|poker|scrabble|bridge",
    lines: [
      "B: Where did you get so good at X?",
      "*A: Dad taught me during a long winter when school was shut.",
      "B: It shows. Rematch next week?",
    ],
    questions: ["Who did A learn X from?", "Which game did A's dad teach?"],
  },
];

/** Any scene's subject may come up in passing, as X. */
export const SMALL_TALK = [
  "Hey B! Good to hear from you. How have you been?",
  "Thanks, B. Your support means a lot to me.",
  "Work has been so busy this week, I barely had time to sleep.",
  "That reminds me, I read an article about X the other day.",
  "Do you ever think about X?",
  "Wow, B, that's great! What are your plans for the weekend?",
  "My family says hello. The kids keep asking about you.",
  "A friend at work won't stop talking about X.",
  "I know what you mean. It takes time to learn anything new.",
  "We should get together soon and cook something.",
  "I saw a show about X last night, but didn't finish it.",
  "Keep going, B! You always help everyone else, so take a day for yourself.",
  "Honestly I don't know much about X, but it sounds like fun.",
  "The weather has been awful, so I stayed home and played games.",
  "I'd like to travel more, if I could get the time off from my job.",
  "Did you see the news? I couldn't believe how much things cost now.",
];
