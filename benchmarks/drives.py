"""The shared drive of an imaginary ferry company, in eight formats, partly superseded. The text is model-written."""

FERRIES = {
    "finance/annual-accounts-2026.pdf": """Skerry Ferries annual accounts 2026
These accounts cover the year to 31 December and have been audited without qualification.
Revenue for 2026 was £6.4 million, up 9% on the year before.
The operating surplus was £412,000.
Cash reserves stood at £1.85 million at the year end.
The accounts are prepared under the historical cost convention.""",
    "finance/archive/forecast-2026.md": """Financial forecast 2026
Revenue for 2026 is put at £5.9 million, with an operating surplus of £260,000.""",
    "finance/loan-terms.docx": """Bank loan
The co-operative owes £2.3 million on its vessel loan, at a fixed rate of 4.75%.
The lender must be told before any vessel is sold or chartered out.""",
    "finance/expenses-policy.md": """Claiming expenses
Receipts must be handed in within 30 days. Mileage is paid at 45p a mile. Alcohol is never reimbursed.""",
    "fleet/fleet-overview.pptx": """Fleet overview
The fleet has 4 vessels, with an average age of 23 years.
A new hybrid ferry has been ordered for £11.2 million.
The new ferry will be delivered in October 2028 and will carry 320 passengers.""",
    "fleet/newbuild-proposal_v1.md": """New ferry proposal
The new hybrid ferry will cost £9.6 million and will be delivered in March 2028.""",
    "fleet/newbuild-proposal_v2.md": """New ferry proposal
The yard's final price for the new hybrid ferry is £11.2 million. A government grant covers 40% of it.
The design has a ramp at each end, so the vessel need not turn in the harbour.""",
    "fleet/paint-colours.txt": """Livery
Hulls are painted navy and funnels yellow. Repainting is done at each dry-docking.""",
    "people/workforce-report.docx": """Workforce report
The co-operative employs 86 staff, of whom 52 are crew.
Staff turnover was 14% last year. Most leavers went to offshore wind firms.
There are 5 vacancies for engineers.""",
    "people/pay-deal.txt": """Pay agreement
Members of the union accepted a pay rise of 3.8% for all staff from April.
The agreement was reached after talks at the harbour office.""",
    "people/pay-offer (old).txt": """Pay offer
The board offers all staff a pay rise of 2.5% from April.""",
    "people/summer-party.md": """Summer party
The party is on 18 July in the boat shed. Bring a dish. Last year 120 people came.""",
    "board/risk-register.xlsx": """Risk|Exposure|Response
Fuel price rise|£340,000 a year|Hedge half of next year's fuel
Failure of the north pier|£1.5 million|Survey every spring
Loss of the mail contract|£275,000 a year|Bid early""",
    "board/minutes-november.md": """Board minutes, November
The minutes of the last meeting were approved.
The board agreed that the main risk is the north pier, which has an estimated 6 years of life left.
The chair thanked the outgoing treasurer. The meeting closed at 9 pm.""",
    "service/passenger-numbers.html": """Passenger numbers
The ferries carried 418,000 passengers last year, and 61,500 cars.
August was the busiest month, with 72,000 passengers.
Islanders make up 35% of all passengers.""",
    "service/punctuality.pdf": """Punctuality and reliability report
Last year 93.5% of sailings left on time, against a target of 95%.
A total of 212 sailings were cancelled.
Bad weather caused 78% of the cancellations, and breakdowns caused the rest.
A sailing counts as on time if it leaves within ten minutes of the timetable.""",
    "service/punctuality-provisional.md": """Punctuality, provisional
This note has been superseded by the full report.
Last year 96.1% of sailings left on time and 150 sailings were cancelled.""",
    "service/fares.csv": """Ticket|Fare
Adult return|£18.40
Child return|£9.20
Car return|£64.00""",
    "service/fares-notice.md": """Notice to customers
Fares go up by 4.2% on 1 March. Island residents keep their 30% discount.""",
    "service/archive/fares.csv": """Ticket|Fare
Adult return|£16.90
Car return|£58.50""",
    "service/lost-property.txt": """Lost property
Items left on board are kept at the terminal for 28 days, then given to charity.""",
    "green/carbon-report.docx": """Carbon report
The fleet emitted 7,900 tonnes of CO2 last year.
The target is to cut emissions by 45% by 2032.
Figures follow the government's conversion factors.""",
    "green/shore-power.pptx": """Shore power
Plugging in overnight saves 110,000 litres of diesel a year.
That lowers emissions by 290 tonnes.""",
    "green/beach-clean.html": """Beach clean
Volunteers filled 64 bags at the spring beach clean. Thank you to everyone who came.""",
    "it/wifi.md": """Office wifi
Guests use the visitor network. The password changes every 90 days.""",
    "readme.txt": """About this drive
Please keep files in the folder for their department, and move old ones to an archive folder.""",
}
