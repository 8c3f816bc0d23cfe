"""Trees for people: text, pictures, rules, explanations and plots."""
