"""Live models: predict, learn, catch up, freeze, roll back. The one door for every transport."""
