"""A review: the printable report on a day, a week or a month. Everywhere else, a "report" is a post about the road."""
